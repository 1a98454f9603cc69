# frozen_string_literal: true

# The CPUs that this process may use.
module CPUs
  ALL = File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(\S+)/, 1].split(",").flat_map do |range|
    Range.new(*range.split("-").values_at(0, -1).map(&:to_i)).to_a
  end.freeze

  # Keeps all the threads of a process on these. `taskset -a` would fail if one of them ended meanwhile.
  def self.pin(pid, *cpus)
    pinned = []
    until (threads = Dir.children("/proc/#{pid}/task") - pinned).empty?
      threads.each do |thread|
        done = system("taskset", "-pc", cpus.join(","), thread, %i[out err] => File::NULL)
        raise "thread #{thread} cannot be kept on #{cpus}" if !done && File.exist?("/proc/#{pid}/task/#{thread}")
      end
      pinned.concat(threads)
    end
  end
end
