export const scenario = (id, script, expected = '') =>
  `## Scenario ${id}: Test\n\n\`\`\`sh\n${script}\n\`\`\`\n\n${expected}\n`;

export const scenarios = (...each) =>
  each.map(([script, expected], index) => scenario(index + 1, script, expected)).join('\n');
