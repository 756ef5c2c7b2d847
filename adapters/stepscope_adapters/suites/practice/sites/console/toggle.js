customElements.define("toggle-switch", class extends HTMLElement {
  connectedCallback() {
    const root = this.attachShadow({ mode: "open" });
    root.innerHTML = `<style>
      button { display: flex; gap: 12px; padding: 0; border: 0; background: none; color: inherit; font: inherit; cursor: pointer; }
      button::before { content: ""; width: 42px; height: 22px; border-radius: 11px;
        background: radial-gradient(circle at var(--knob, 11px), #fff 8px, var(--track, #46536a) 9px); }
      [aria-checked=true] { --knob: 31px; --track: var(--accent); }
    </style><button role="switch" aria-checked="${this.hasAttribute("on")}">${this.getAttribute("label")}</button>`;
    const button = root.querySelector("button");
    button.addEventListener("click", () => (button.ariaChecked = this.toggleAttribute("on")));
  }
});
