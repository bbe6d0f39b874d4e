# Include in .gitlab-ci.yml, and add a pipeline schedule. Set tfbisect's repository and the modules' folder, and add
# your cloud's credentials as CI/CD variables.
tfbisect:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  # Two runs at once would each save a history that lacks the other's results.
  resource_group: tfbisect
  timeout: 3h
  variables:
    TFBISECT_REPOSITORY: https://gitlab.example.com/your-group/tfbisect.git
    TFBISECT_CACHE_DIR: $CI_PROJECT_DIR/.tfbisect/cache
    # Together shorter than the job's limit, so that the clean-up still runs.
    RUNNER_SCRIPT_TIMEOUT: 2h
    RUNNER_AFTER_SCRIPT_TIMEOUT: 30m
  # Never cache all of tfbisect's folder: runs/ and journals/ hold state and variables.
  cache:
    - key: tfbisect-releases
      when: always
      paths: [.tfbisect/cache/providers, .tfbisect/cache/cores, .tfbisect/cache/marks, .tfbisect/cache/format]
    # A new regression fails the job, and is known tomorrow only if the history is saved all the same. It has a cache
    # of its own, so that it is kept when the providers are too large to be.
    - key: tfbisect-history
      when: always
      paths: [.tfbisect/history.json]
  before_script:
    - git clone --depth 1 "$TFBISECT_REPOSITORY" .tfbisect/source
    - go build -C .tfbisect/source -o ../bin/ ./cmd/tfbisect
  script:
    - .tfbisect/bin/tfbisect check --recursive stacks --auto-approve --history .tfbisect/history.json --report tfbisect.xml --report tfbisect.html
  # This also runs after a cancel. The ledger goes with the job, so it is the last chance. It is a new shell:
  # if your credentials expire, or the script signs in, sign in again first.
  after_script:
    - .tfbisect/bin/tfbisect cleanup --auto-approve
    - .tfbisect/bin/tfbisect cache prune --unused-for 336h
  artifacts:
    when: always
    paths: [tfbisect.html]
    reports:
      junit: tfbisect.xml
