# frozen_string_literal: true

require "json"
require "tmpdir"
require_relative "browser"

# The real speedscope, in a Browser. VMSCOPE_NODE_MODULES names the folder that holds it.
module Speedscope
  PAGE = File.join(ENV.fetch("VMSCOPE_NODE_MODULES"), "speedscope/dist/release/index.html")

  # The app saves through a link to a Blob. This takes the Blob's text, and cancels the download.
  SAVE = <<~JS
    new Promise((done) => {
      document.addEventListener("click", (event) => {
        event.preventDefault();
        done(fetch(event.target.href).then((response) => response.text()));
      }, { once: true });
      window.dispatchEvent(new KeyboardEvent("keydown", { key: "s", ctrlKey: true }));
    })
  JS

  # Opens a file as speedscope's own command does. Returns what the app made of it, which is its
  # export in its own format: { name:, shared: { frames: }, profiles: [{ name:, unit:, events: }] }.
  def self.open(browser, path)
    Dir.mktmpdir do |folder|
      script = File.join(folder, "profile.js")
      arguments = [File.basename(path), [File.binread(path)].pack("m0")]
      File.write(script, "speedscope.loadFileFromBase64(...#{arguments.to_json})")
      browser.visit("file://#{PAGE}#localProfilePath=#{script}")
      browser.wait_for("document.title.endsWith(' - speedscope') && document.body.innerText.includes('Left Heavy')")
    end
    browser.settle
    JSON.parse(browser.evaluate(SAVE), symbolize_names: true)
  end
end
