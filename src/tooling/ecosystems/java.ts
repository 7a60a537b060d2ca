import { captured, type Ecosystem } from './ecosystem.js';

const GRADLE = ['build.gradle', 'build.gradle.kts', 'settings.gradle', 'settings.gradle.kts'];
const MAVEN_RULES =
  /<plugin>(?:(?!<\/plugin>).){0,400}?(?:surefire|failsafe).*?<\/plugin>|<(skipTests|maven\.test\.[\w.]+|test|groups|excludedGroups|testSourceDirectory|surefire\.(?!version)[\w.]+)>.*?<\/\1>/gs;
const GRADLE_RULES =
  /^.*\b(?:ignoreFailures|excludeTestsMatching|includeTestsMatching|excludeTags|includeTags|onlyIf|enabled *=)\b.*$/gm;

export const java: Ecosystem = {
  commands({ has }) {
    if (has('pom.xml')) {
      // Test failures are ignored, or a failing module would keep the modules that depend on it from being built.
      const flags = '--batch-mode --fail-at-end -Dmaven.test.failure.ignore=true';
      return [
        {
          kind: 'test',
          command: `${has('mvnw') ? './mvnw' : 'mvn'} ${flags} test`,
          report: '**/target/surefire-reports',
        },
      ];
    }
    // Without `cleanTest` and `--no-build-cache`, Gradle would skip the tests as up to date, and write no report.
    const command = `${has('gradlew') ? './gradlew' : 'gradle'} --no-daemon --no-build-cache --continue cleanTest test`;
    return GRADLE.some(has) ? [{ kind: 'test', command, report: '**/build/test-results' }] : [];
  },
  dependenciesIn: {
    files: /pom\.xml|build\.gradle(?:\.kts)?/,
    read: (path, text) =>
      path.endsWith('.xml')
        ? captured(text, /<dependency>(?:(?!<\/dependency>)[\s\S])*?<artifactId>\s*([^<\s]+)/g)
        : captured(text, /(?:[iI]mplementation|[aA]pi|Only)\W+([\w.-]+:[\w.-]+)/g),
  },
  ruleFiles: /\.mvn\/(?:maven|jvm)\.config|junit-platform\.properties|testng\.xml/,
  rulesIn: {
    files: /pom\.xml|build\.gradle(?:\.kts)?/,
    pick: (path, text) =>
      (text.match(path.endsWith('.xml') ? MAVEN_RULES : GRADLE_RULES) ?? []).map((rule) =>
        rule.replace(/<!--.*?-->|<version>.*?<\/version>|\s+/gs, ''),
      ),
  },
};
