# frozen_string_literal: true

require "vmscope"
require "vmscope/integrations/rack"
