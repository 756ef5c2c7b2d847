from django.contrib import admin
from django.urls import path

from .models import Product, Vendor

admin.site.register(Vendor, search_fields=["name"])
admin.site.register(
    Product, list_display=["name", "vendor", "price"], list_editable=["price"], autocomplete_fields=["vendor"]
)
urlpatterns = [path("admin/", admin.site.urls)]
