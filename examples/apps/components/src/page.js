// Each page has a heading, its component and a Save button, which sends the component's value to the server.
export function page(title, style = "") {
  document.title = title;
  document.body.innerHTML = `<h1>${title}</h1><div id="component" style="${style}"></div>
    <p><button id="save">Save</button> <span id="status" role="status"></span></p>`;
  document.body.style = "font-family: sans-serif; width: 640px; margin: 24px";
  return document.getElementById("component");
}

export function onSave(value) {
  document.getElementById("save").onclick = async () => {
    await fetch("/saved", { method: "POST", body: JSON.stringify(value()) });
    document.getElementById("status").textContent = "Saved.";
  };
}
