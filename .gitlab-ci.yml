# Shakedown's own pipeline. The one that a site includes is ci/site.gitlab-ci.yml.
default:
  image: python:3.11-bookworm

stages: [test]

lint:
  stage: test
  script: [make lint typecheck]

tests:
  stage: test
  script: [.ci/run]
  artifacts:
    when: always
    reports:
      junit: build/junit-*.xml
