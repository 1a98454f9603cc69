# frozen_string_literal: true

require "erb"
require "json"

# The work of a modest endpoint: it reads records from a file, and sorts and renders them.
class Catalogue
  include ERB::Util

  PRODUCTS = 200

  ERB.new(<<~HTML).def_method(self, "render(products)")
    <table>
    <% products.each do |product| %>
      <tr>
        <td><a href="/products/<%= product["id"] %>"><%= h product["name"] %></a></td>
        <td><%= h product["tags"].join(", ") %></td>
        <td><%= format("%.2f", product["cents"] / 100.0) %></td>
      </tr>
    <% end %>
    </table>
  HTML

  def initialize(path)
    @path = path
    products = Array.new(PRODUCTS) do |id|
      { id:, name: "Nuts & bolts, size #{id}", cents: (id * 7919) % 10_000, tags: ["hardware", "aisle #{id % 12}"] }
    end
    File.write(path, JSON.generate(products))
  end

  def page = render(JSON.parse(File.read(@path)).sort_by { |product| product["cents"] })
end
