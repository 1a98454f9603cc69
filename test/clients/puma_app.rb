# frozen_string_literal: true

# Puma's configuration. The GVL hook is added before any fork, so workers inherit it.
require "gvltools"

GVLTools::GlobalTimer.enable

bind "tcp://127.0.0.1:0"
threads 4, 4

# Puma's signal handlers write to a pipe that another of its threads then closes. In Ruby 3.4.5,
# stock too, that IO#close can wait for ever. So the test stops Puma through its control server,
# and a worker, which can only be stopped by a signal, is killed if it hangs.
activate_control_app "tcp://127.0.0.1:0", no_token: true
worker_shutdown_timeout 1

app do |env|
  body = env["rack.input"].read.reverse
  sleep 0.001
  [200, { "x-pid" => Process.pid.to_s, "x-gvl-wait" => GVLTools::GlobalTimer.monotonic_time.to_s }, [body]]
end
