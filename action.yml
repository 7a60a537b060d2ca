name: Countersign
description: Checks a pull request with the project's own tools, against its base, and refuses tampering with the tests.
inputs:
  dir:
    description: The project's folder in the repository.
    default: .
  test:
    description: The test command. By default it is detected.
    default: ""
  prove:
    description: With true, the tests must also notice mutants of the changed code.
    default: "false"
  token:
    description: Reads the pull request's reviews. No command of the project gets it.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    # Every value goes in through a variable, so that no name of a branch is ever read as code.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh"'
      env:
        BASE: ${{ github.event.pull_request.base.ref }}
        DIR: ${{ inputs.dir }}
        TEST: ${{ inputs.test }}
        PROVE: ${{ inputs.prove }}
        GITHUB_TOKEN: ${{ inputs.token }}
