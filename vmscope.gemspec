# frozen_string_literal: true

# The library as a gem for any Ruby. It is here because Bundler looks no deeper than one folder into a git repository.
library = "ext/vmscope"

Gem::Specification.load(File.join(__dir__, library, "default.gemspec")).dup.tap do |spec|
  spec.files = Dir.glob(["LICENSE", "#{library}/**/*.{rb,c,h,css,html,js}"], base: __dir__)
  spec.require_paths = ["#{library}/lib"]
  spec.extensions = ["#{library}/core/extconf.rb", "#{library}/trace/extconf.rb"]
  spec.bindir = "#{library}/bin"
  spec.executables = ["vmscope"]
end
