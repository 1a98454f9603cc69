# frozen_string_literal: true

Rails.application.routes.draw do
  resources :products, only: %i[index show] do
    member { %i[description related reserve].each { |action| get action } }
    collection { %i[catalogue feed labels ratings].each { |action| get action } }
  end
  %w[delivery gift_card rates].each { |action| get "/checkout/#{action}", to: "checkout##{action}" }
  %w[balance percentiles spam].each { |action| get "/reports/#{action}", to: "reports##{action}" }
end
