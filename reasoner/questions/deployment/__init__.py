"""Where and when to launch. The model is `fragments/deployment.ttl`."""

from reasoner.model.extras import needs

with needs("sea"):
    from reasoner.questions.deployment.areas import LaunchArea
    from reasoner.questions.deployment.maps import DeploymentMap, Influence
    from reasoner.questions.deployment.question import deploy
    from reasoner.questions.deployment.windows import Window

__all__ = ["DeploymentMap", "Influence", "LaunchArea", "Window", "deploy"]
