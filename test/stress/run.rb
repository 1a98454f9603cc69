# frozen_string_literal: true

# Runs seeded rounds (round.rb) with 1:1 and M:N threads side by side, and totals them.
#   DURATION  seconds to go on for; 0 runs one round
#   SEED      the first round's seed; each further round adds one
require_relative "campaign"

def setting(name, default)
  text = ENV.fetch(name, "")
  value = text.empty? ? default : Integer(text, 10, exception: false)
  abort "error: #{name}=#{text} is not a whole number of 0 or more" if value.nil? || value.negative?
  value
end

duration = setting("DURATION", 60)
seed = setting("SEED", Random.rand(1_000_000_000))
$stdout.sync = true
puts "Stress for #{duration} s from SEED=#{seed} on #{RUBY_DESCRIPTION}"

campaigns = [0, 1].map { |mn_threads| Stress::Campaign.new(mn_threads) }
campaigns.map { |campaign| Thread.new { campaign.run(seed, duration) } }.each(&:join)

campaigns.each { |campaign| puts campaign.summary }
puts "#{campaigns.sum(&:passed)} passed, #{campaigns.sum(&:failed)} failed"
exit campaigns.sum(&:failed).zero?
