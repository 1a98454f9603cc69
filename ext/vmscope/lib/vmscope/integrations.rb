# frozen_string_literal: true

module VMScope
  autoload :Rack, "vmscope/rack"
end
