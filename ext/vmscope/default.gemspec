# frozen_string_literal: true

# The default gem of a vmscope Ruby. CRuby's build compiles the extensions, and its installer lists the files. It
# installs bin/vmscope as it is, because RubyGems' wrapper takes 20 ms longer to start.
# The gem for any Ruby is vmscope.gemspec, at the top of the repository.
Gem::Specification.new do |spec|
  spec.name = "vmscope"
  spec.version = File.read(File.join(__dir__, "lib/vmscope.rb"), encoding: "UTF-8")[/VERSION = "(.+)"/, 1]
  spec.summary = "Says why a request was slow"
  spec.description = "A flight recorder, a call profiler and their reports, for CRuby with the vmscope patches. " \
                     "On another Ruby it records nothing, and still reads dumps."
  spec.authors = ["The vmscope authors"]
  spec.license = "BSD-2-Clause"
  spec.required_ruby_version = ">= 3.3"
  spec.metadata["rubygems_mfa_required"] = "true"

  # Every start of Ruby registers each listed file, so those in deeper folders, which these require, are left out.
  def spec.files=(files)
    super(files.reject { |file| file.count("/") > 1 })
  end
end
