"""A hook for browser tasks. The suite names it as "hooks:NoWarning"."""

from stepscope import Claim, HookConfig, StopHook, Verdict


class NoWarningConfig(HookConfig):
    """The hook's own keys. Any other key in its table is refused before the run."""

    phrases: list[str]


class NoWarning(StopHook):
    """Sends the player back while the page still shows one of `phrases`."""

    kinds = ("browser",)
    config_type = NoWarningConfig

    async def check(self, claim: Claim) -> Verdict:
        for phrase in self.config.phrases:
            if phrase in claim.text:
                return Verdict("block", f'The page still says "{phrase}".')
        return Verdict("allow")
