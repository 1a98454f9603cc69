# frozen_string_literal: true

# The CPUs that this process may use.
module CPUs
  ALL = File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(\S+)/, 1].split(",").flat_map do |range|
    Range.new(*range.split("-").values_at(0, -1).map(&:to_i)).to_a
  end.freeze

  # Keeps all the threads of a process on these.
  def self.pin(pid, *cpus) = system("taskset", "-apc", cpus.join(","), pid.to_s, out: File::NULL, exception: true)
end
