# frozen_string_literal: true

require "test_helper"

# Other tools walk every module of the process, and ask each for its name.
class ReflectionTest < Minitest::Test
  PROGRAM = <<~RUBY
    require "vmscope"
    def modules(outer)
      inner = outer.constants(false).map { outer.const_get(_1) }.grep(Module).select { _1.to_s.start_with?("\#{outer}::") }
      [outer, *inner.flat_map { modules(_1) }]
    end
    modules(VMScope)
    ours = ObjectSpace.each_object(Module).select { _1.to_s.start_with?("VMScope") }
    warn ours.size
    ours.product(Module.instance_methods - [:inspect]).each do |one, name|
      puts "\#{one}.\#{name}" if one.method(name).owner == one.singleton_class
    end
  RUBY

  def test_no_module_hides_a_method_of_module
    output, count, status = Open3.capture3(RbConfig.ruby, "-e", PROGRAM)

    assert_predicate status, :success?, count
    assert_operator Integer(count), :>, 100
    assert_empty output
  end
end
