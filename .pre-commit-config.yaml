# `.venv/bin/pre-commit install` turns these on. They use the tools that `make lint` installs.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, pyi, markdown]
      - id: clang-format
        name: clang-format
        entry: .venv/bin/clang-format -i
        language: system
        types: [c++]
        exclude: ^csrc/third_party/
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^fastconvex/.*\.pyi?$
        pass_filenames: false
      - id: import-linter
        name: import-linter
        entry: .venv/bin/lint-imports
        language: system
        files: ^fastconvex/.*\.pyi?$
        pass_filenames: false
