site_name: coldstart-gym
site_description: Which few items should a recommender ask a new user to rate?
use_directory_urls: false  # so that the built site also opens from disk, without a server

theme:
  name: material
  font: false  # the reader's own fonts, so that the site loads nothing from elsewhere
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, navigation.top]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: ["docs/hooks.py:DescribeFit"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false  # one entry may describe several arguments

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/train-an-agent.md
      - tutorials/ratings-to-page.md
  - Environments:
      - Overview: environments/index.md
      - environments/common.md
      - Feeds:
          - environments/feed.md
          - environments/toys.md
          - environments/sports.md
          - environments/papers.md
      - Recommendation:
          - environments/books.md
          - environments/shop.md
          - environments/recommend.md
      - Group finding:
          - environments/netflix.md
          - environments/jester.md
          - environments/goodreads.md
          - environments/groups.md
  - Guides:
      - guides/concepts.md
      - Reinforcement learning:
          - guides/rl-examples.md
          - guides/training.md
          - guides/evaluation.md
          - guides/suites.md
          - guides/custom.md
      - Your data:
          - guides/ratings.md
          - guides/items.md
          - guides/fitting.md
          - guides/launch-day.md
          - guides/vectors.md
          - guides/browse.md
      - Onboarding:
          - guides/onboarding.md
          - guides/own-page.md
          - guides/interview.md
          - guides/learning-from-answers.md
          - guides/topics.md
          - guides/lists.md
      - Deciding:
          - guides/backtest.md
          - guides/experiments.md
          - guides/record.md
      - Operating:
          - guides/operating.md
  - Results:
      - results/benchmarks.md
      - results/training.md
      - results/group-finding.md
      - The paper, cell by cell: results/reproduction/report.md
      - results/speed.md
      - results/backtest.md
      - results/experiments.md
      - results/operating.md
      - Recommending:
          - results/topics.md
          - results/lists.md
          - results/tastes.md
          - results/fitting.md
          - results/large-catalogues.md
          - results/launch-day.md
          - results/vectors.md
          - results/search.md
          - results/browse-results.md
  - Reference:
      - reference/models.md
      - reference/agents.md
      - Your data:
          - reference/ratings-files.md
          - reference/item-files.md
          - reference/click-logs.md
      - Recommending:
          - reference/fitting.md
          - reference/large-catalogues.md
          - reference/tastes.md
          - reference/topics.md
          - reference/lists.md
          - reference/vectors.md
          - reference/backtest.md
      - Serving:
          - reference/page.md
          - reference/http-api.md
          - reference/interview.md
          - reference/search.md
      - reference/commands.md
      - reference/api.md
      - reference/development.md
