AllCops:
  TargetRubyVersion: 3.3
  NewCops: enable
  SuggestExtensions: false
  Exclude:
    - build/**/*
    - ruby/**/*

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

Layout/LeadingCommentSpace:
  AllowRBSInlineAnnotation: true

# The gemspec at the top takes it from the default gem's.
Gemspec/RequiredRubyVersion:
  Exclude:
    - vmscope.gemspec

# mkmf is configured through these.
Style/GlobalVars:
  Exclude:
    - "**/extconf.rb"

# A test reads best as one straight scenario, and a test class as a list of them.
Metrics:
  Exclude:
    - test/**/*_test.rb
    - test/clients/*_client.rb

Metrics/AbcSize:
  Max: 30

Metrics/MethodLength:
  Max: 20
