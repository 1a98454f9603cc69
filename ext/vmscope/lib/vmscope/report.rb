# frozen_string_literal: true

require "vmscope"
require_relative "report/intervals"
