const BIN_DAYS = { "Alder Row": "Monday", "Mill Lane": "Tuesday", "Mill Lane East": "Thursday", "Weir Street": "Friday" };

function advance(from, to) {
  $(from).hidden = true;
  $(to).hidden = false;
}

const finish = (title, rows) => ($("main").innerHTML = receipt(title, rows));

// The finder sits in a frame, and answers on the page around it.
onSubmit("#bins", (form) => {
  const street = form.get("street");
  parent.document.querySelector("main").innerHTML = receipt("Your collection", { Street: street, Day: BIN_DAYS[street] });
});

onSubmit("#report", (form) => finish("Thank you for your report", {
  Problem: form.get("problem"),
  Street: form.get("street"),
  Details: form.get("details") || "None",
  Priority: form.has("danger") ? "Urgent" : "Routine",
}));

onSubmit("#applicant", () => advance("#applicant", "#vehicle"));
onSubmit("#vehicle", (form) => {
  const applicant = new FormData($("#applicant"));
  finish("We have your application", {
    Name: applicant.get("applicant"),
    Permit: applicant.get("kind"),
    Registration: form.get("plate"),
    Zone: form.get("zone"),
  });
});

onSubmit("#sign-in", (form) => {
  if (form.get("account") === "70412" && form.get("password") === "heron-weir") advance("#sign-in", "#billing");
  else $("[role=alert]").textContent = "That account number and password do not match.";
});
onSubmit("#billing", (form) => finish("Changes saved", { Bills: form.get("bills"), "Payment day": form.get("day") }));
