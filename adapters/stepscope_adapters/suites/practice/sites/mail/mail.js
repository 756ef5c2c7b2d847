let folder = "Inbox";
let opened = null;

function drawList() {
  $("#folders").innerHTML = each(["Inbox", "Archive", "Sent"], (name) =>
    `<div class="folder ${name === folder ? "current" : ""}">${name}</div>`);
  const shown = MESSAGES.filter((message) =>
    message.folder === folder && has(`${message.from} ${message.subject}`, $("[type=search]").value));
  $("#rows").innerHTML = each(shown, (message) => `<div class="entry" data-id="${message.id}">
    <div class="message"><b>${plain(message.from)}</b> <div>${plain(message.subject)}</div></div>
    <button class="star" aria-label="Star" aria-pressed="${message.starred}">★</button></div>`);
}

function open(message) {
  opened = message;
  $("#pane").innerHTML = message
    ? `<div class="row"><button id="reply">Reply</button>
        <button id="move">Move to ${message.folder === "Inbox" ? "archive" : "inbox"}</button>
        <button id="delete">Delete</button></div>
      <h1>${plain(message.subject)}</h1><small>From ${plain(message.from)}</small><p>${plain(message.body)}</p>`
    : "<h1>Good morning</h1><small>Choose a message to read it here.</small>";
}

function compose(to = "", subject = "") {
  $("#pane").innerHTML = `<form class="stack"><h1>New message</h1>
    <label class="field">To <input name="to" value="${plain(to)}" required></label>
    <label class="field">Subject <input name="subject" value="${plain(subject)}" required></label>
    <div id="body" contenteditable role="textbox" aria-multiline="true" aria-label="Message"></div>
    <button class="primary">Send</button></form>`;
}

function log(text) {
  $("#activity").insertAdjacentHTML("beforeend", `<li>${plain(text)}</li>`);
  drawList();
}

function move(to, text) {
  opened.folder = to;
  log(`${text}: ${opened.subject}`);
  open(null);
}

const messageAt = (element) => MESSAGES[element.closest(".entry").dataset.id];

on("input", "[type=search]", drawList);
on("click", ".folder", (item) => {
  folder = item.textContent;
  drawList();
});
on("click", ".message", (row) => open(messageAt(row)));
on("click", ".star", (button) => {
  const message = messageAt(button);
  message.starred = !message.starred;
  log(`${message.starred ? "Starred" : "Unstarred"}: ${message.subject}`);
});
on("click", "#compose", () => compose());
on("click", "#reply", () => compose(opened.from, `Re: ${opened.subject}`));
on("click", "#move", () => (opened.folder === "Inbox" ? move("Archive", "Archived") : move("Inbox", "Restored")));
on("click", "#delete", () => confirm("Delete this message for good?") && move(null, "Deleted"));
onSubmit("form", (form) => {
  const [subject, body] = [form.get("subject"), $("#body").innerText.trim()];
  MESSAGES.push({ id: MESSAGES.length, from: "Me", subject, body, folder: "Sent", starred: false });
  log(`Sent to ${form.get("to")}: ${subject} / ${body}`);
  open(null);
});
drawList();
open(null);
