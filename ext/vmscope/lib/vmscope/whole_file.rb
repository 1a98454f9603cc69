# frozen_string_literal: true

module VMScope
  # Writes a file whole or not at all. It loads no default gem, as Bundler may have yet to pick theirs.
  module WholeFile
    def self.replace(path)
      temporary = File.join(File.dirname(path), ".vmscope-#{Random.urandom(8).unpack1("H*")}")
      File.open(temporary, "wbx") do |file|
        file.chmod(File.stat(path).mode) if File.exist?(path)
        yield file
        file.fsync
        File.rename(temporary, path)
      ensure
        File.unlink(temporary) if File.exist?(temporary) # rubocop:disable Lint/NonAtomicFileOperation
      end
    end
  end
  private_constant :WholeFile
end
