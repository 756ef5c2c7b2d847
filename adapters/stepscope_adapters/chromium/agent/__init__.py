"""The browser of an outside agent, which drives it over the Chrome DevTools Protocol (CDP)."""
