/** The page has the system's colours until `toggle` is pressed. */
export function offerThemes(toggle: HTMLButtonElement): void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const use = (isDark: boolean) => {
    document.documentElement.style.colorScheme = isDark ? "dark" : "light";
    toggle.ariaPressed = String(isDark);
  };
  toggle.onclick = () => {
    use(toggle.ariaPressed !== "true");
  };
  system.onchange = () => {
    use(system.matches);
  };
  use(system.matches);
}
