# frozen_string_literal: true

require_relative "gem_case"
require_relative "faults/database"

# The gem on the Ruby that VMSCOPE_STOCK names. If that cannot use our gems, VMSCOPE_STOCK_GEMS is a folder of its own.
class GemClient < GemCase
  DUMPS = Dir[File.join(ROOT, "test/library/samples/*.dump")].freeze
  READERS = [%w[report], %w[report --json --tree], %w[report --html], %w[export], %w[check]].freeze
  # The first line of Puma's command may name our Ruby.
  STOCK_PUMA = ["ruby", "-S", *PUMA].freeze

  def setup
    super
    use(File.realpath(ENV.fetch("VMSCOPE_STOCK")), ENV.fetch("VMSCOPE_STOCK_GEMS") { ENV.fetch("GEM_HOME") })
  end

  def test_the_file
    install_file

    assert_passes_through
    assert_reads_dumps "vmscope"
    output, status = Open3.capture2e(@env, "vmscope", "record", "true", chdir: @folder)

    assert_equal 1, status.exitstatus
    assert_match(/\Avmscope: record needs a Ruby with the vmscope patches, and this is plain ruby [\d.]+\n\z/, output)
  end

  def test_git
    install_from_git

    assert_passes_through
    assert_reads_dumps "bundle", "exec", "vmscope"
  end

  def test_the_rails_store_boots_and_serves
    install_file
    response = Faults::Database.run do |database|
      @env.update("RAILS_ENV" => "production", "DATABASE_URL" => nil, "STORE_TMP" => @folder,
                  "STORE_DATABASE_SOCKETS" => database.folder)
      response_of(*STOCK_PUMA, page: "/products/1", chdir: File.join(__dir__, "store"))
    end

    assert_includes response.body, "</html>"
  end

  private

  def assert_passes_through
    response = response_of("bundle", "exec", *STOCK_PUMA)

    assert_equal ["#{VERSION} false false", nil], [response.body, response["server-timing"]]
  end

  def assert_reads_dumps(*command)
    refute_empty DUMPS
    DUMPS.product(READERS) do |dump, reader|
      outputs = [output_of(File.join(File.dirname(OURS), "vmscope"), *reader, dump), run!(*command, *reader, dump)]
      outputs.map! { JSON.parse(_1) } if reader.include?("--json") # versions of json lay out an empty list differently

      assert_equal(*outputs)
    end
  end
end
