site_name: coldstart-gym
site_description: Which few items should a recommender ask a new user to rate?

theme:
  name: material

nav:
  # - Tutorials:
  - Environments:
      - environments/feed.md
      - environments/recommend.md
      - environments/groups.md
  - Guides:
      - guides/concepts.md
      - Reinforcement learning:
          - guides/rl-examples.md
          - guides/training.md
          - guides/evaluation.md
      - Your data:
          - guides/ratings.md
          - guides/items.md
          - guides/fitting.md
          - guides/launch-day.md
          - guides/vectors.md
          - guides/browse.md
      - Onboarding:
          - guides/onboarding.md
          - guides/interview.md
          - guides/topics.md
          - guides/lists.md
          - guides/search.md
      - Deciding:
          - guides/backtest.md
      # - Operating:
  - Results:
      - results/group-finding.md
      - results/reproduction/report.md
      - results/speed.md
      - results/browse-results.md
  - Reference:
      - reference/models.md
      - reference/agents.md
      - reference/tastes.md
      - reference/http-api.md
      - reference/api.md
      - reference/development.md
