"""Makes the shop's database in $STATE."""

import django
from django.apps import apps
from django.core.management import call_command

django.setup()
call_command("migrate", run_syncdb=True, verbosity=0)
User, Group = apps.get_model("auth.User"), apps.get_model("auth.Group")
Vendor, Product = apps.get_model("catalog.Vendor"), apps.get_model("catalog.Product")

User.objects.create_superuser("admin", password="tin-kettle-42")
User.objects.create_user("clerk")
for name in ("Auditors", "Buyers", "Editors"):
    Group.objects.create(name=name)
vendors = [Vendor.objects.create(name=name) for name in ("Acme", "Borealis", "Cobalt")]
for n, name in enumerate(("Anvil", "Bellows", "Chisel", "Drill", "Easel", "Funnel")):
    Product.objects.create(name=name, vendor=vendors[n % 3], price=10 + 7 * n)
