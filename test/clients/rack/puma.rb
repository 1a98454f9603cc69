# frozen_string_literal: true

# Puma's configuration for PumaServer. See ../puma_app.rb for why it is stopped by its control server.
bind "tcp://127.0.0.1:0"
threads 8, 8
environment "production"
activate_control_app "tcp://127.0.0.1:0", no_token: true
worker_shutdown_timeout 1
preload_app! ENV["PRELOAD"] == "1"
