"""Pages with a login for the shop. They check the password by its length, and so do not hold it."""

PASSWORD = "Dummy-horse-77"
SECRETS = {"password": {"env": "SHOP_PASSWORD"}}
LOGIN = [{"type": "{{password}}", "into": "Password"}, {"click": "Enter"}]


def form(then):
    field = "<label>Password <input type=password id=p></label>"
    return f'<div id=f>{field}<button onclick="if (p.value.length == 14) {{ {then} }}">Enter</button></div>'


PAGES = {
    "/members": form(
        "document.cookie = 'a=cookie'; localStorage.a = 'local'; sessionStorage.a = 'session';"
        "location = '/inside?p=' + p.value"
    ),
    "/inside": "<h1></h1><a href=/dune>Dune</a><script>document.querySelector('h1').innerText ="
    "[document.cookie, localStorage.a, sessionStorage.a].join(' ')</script>",
    "/in-memory": form("f.innerText = 'Welcome'"),
}
INSIDE = "a=cookie local session"
