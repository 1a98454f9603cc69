# frozen_string_literal: true

# Usage: picture.rb PNG
# Makes the README's picture: the report's page for Puma with a CPU-bound endpoint.

require_relative "browser"
require_relative "puma_scenario"
require "vmscope"

Dir.mktmpdir do |folder|
  dump = PumaScenario.record("cpu", "#{folder}/puma.dump")
  command = File.join(RbConfig::CONFIG["bindir"], "vmscope")
  system(command, "report", "--html", "-o", "#{folder}/report.html", dump, exception: true)

  browser = Browser.new
  begin
    browser.visit("file://#{folder}/report.html", width: 1100, height: 760)
    browser.settle
    File.binwrite(ARGV.fetch(0), browser.screenshot)
  ensure
    browser.close
  end
end
