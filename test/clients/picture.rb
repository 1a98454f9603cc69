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

  # The picture does not show where the repository lies.
  local = { VMScope::Dump.load(dump).command => "puma shop.ru", "#{File.dirname(PumaScenario::APP)}/" => "" }
  local.merge!(local.transform_keys { |text| text.gsub("/", "\\/") }) # as the page's JSON has them
  File.write("#{folder}/report.html", File.read("#{folder}/report.html").gsub(Regexp.union(local.keys), local))

  browser = Browser.new
  begin
    browser.visit("file://#{folder}/report.html", width: 1100, height: 760)
    browser.settle
    File.binwrite(ARGV.fetch(0), browser.screenshot)
  ensure
    browser.close
  end
end
