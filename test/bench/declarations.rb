# frozen_string_literal: true

# The words that rows.rb is written in.
module Bench
  Row = Struct.new(:name, :batch, :limit, :hooks, :env, :body)
  Hook = Struct.new(:name, :on_stock, :within_stock, :limit, :body)

  def self.rows = @rows ||= {}
  def self.hooks = @hooks ||= {}

  # The block performs the operation as many times as its argument says.
  #   batch  the smaller of the two sizes that callgrind runs
  #   limit  the most that ours may take of stock's instructions, with nothing subscribed
  #   hooks  the hooks to measure it with too, one at a time
  def self.row(name, batch:, limit:, hooks: [], env: {}, &body)
    rows[name] = Row.new(name, batch, limit, self.hooks.fetch_values(*hooks), env, body)
  end

  # The block subscribes for the rest of the process.
  #   on_stock      false if stock lacks the event
  #   within_stock  true if it may add no more instructions than it adds on stock
  #   limit         the most that ours may take with it, of its instructions without it
  def self.hook(name, on_stock: true, within_stock: false, limit: nil, &body)
    hooks[name] = Hook.new(name, on_stock, within_stock, limit, body)
  end

  def self.trace(*events) = TracePoint.new(*events) { nil }.enable
end
