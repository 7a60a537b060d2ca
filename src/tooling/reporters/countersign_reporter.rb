# Loaded into each Ruby process of a test command. Where RSpec or Minitest runs, it records their results.
# It requires no gem, since Bundler has yet to choose their versions.
module CountersignReporter
  def self.json(value)
    case value
    when Hash then "{#{value.compact.map { |key, each| "#{json(key.to_s)}:#{json(each)}" }.join(',')}}"
    when Array then "[#{value.map { |each| json(each) }.join(',')}]"
    when String
      text = value.dup.force_encoding('UTF-8').scrub[0, 8000]
      "\"#{text.gsub(/["\\\x00-\x1f]/) { |char| format('\\u%04x', char.ord) }}\""
    else value.to_s
    end
  end

  def self.record(entry)
    File.open(@file, 'a') { |file| file.puts(json(entry)) } if @file
  end

  # The variable is taken away, so that runners which the tests themselves start are not counted.
  def self.start
    folder = ENV.delete('COUNTERSIGN_REPORTS')
    @file = File.join(folder, "#{Process.pid}.jsonl") if folder
    record(event: 'start')
  end

  # A runner's own tests make more reporters, and only the first is the run's.
  def self.own?(reporter)
    (@reporter ||= reporter).equal?(reporter)
  end

  module RSpecResults
    def start(*)
      CountersignReporter.start if CountersignReporter.own?(self)
      super
    end

    def example_finished(example)
      result = example.execution_result
      if CountersignReporter.own?(self)
        CountersignReporter.record(
          path: [*example.example_group.parent_groups.reverse.map(&:description), example.description],
          file: File.expand_path(example.metadata[:rerun_file_path]), line: example.metadata[:line_number],
          status: { passed: 'passed', failed: 'failed' }.fetch(result.status, 'skipped'),
          message: result.exception&.message || result.pending_message
        )
      end
      super
    end

    def notify_non_example_exception(error, context)
      if CountersignReporter.own?(self)
        CountersignReporter.start
        CountersignReporter.record(path: [], isSuite: true, status: 'failed', message: "#{context}\n#{error.message}")
        CountersignReporter.record(event: 'end')
      end
      super
    end

    def finish
      super.tap { CountersignReporter.record(event: 'end') if CountersignReporter.own?(self) }
    end
  end

  module MinitestResults
    def start
      CountersignReporter.start if CountersignReporter.own?(self)
      super
    end

    def record(result)
      file, line = result.source_location if result.respond_to?(:source_location)
      if CountersignReporter.own?(self)
        CountersignReporter.record(
          # A spec's method is numbered by its place.
          path: [result.respond_to?(:klass) ? result.klass : result.class.name, result.name.sub(/\Atest_\d{4}_/, '')],
          file: file && File.expand_path(file), line: line, message: result.failure&.message,
          status: result.skipped? ? 'skipped' : (result.passed? ? 'passed' : 'failed')
        )
      end
      super
    end

    def report
      super.tap { CountersignReporter.record(event: 'end') if CountersignReporter.own?(self) }
    end
  end

  HOOKS = { 'RSpec::Core::Reporter' => RSpecResults, 'Minitest::CompositeReporter' => MinitestResults }.freeze
  NAME = Module.instance_method(:name)

  if ENV['COUNTERSIGN_REPORTS']
    TracePoint.new(:end) do |point|
      hook = HOOKS[NAME.bind(point.self).call]
      point.self.prepend(hook) if hook
    end.enable
  end
end
