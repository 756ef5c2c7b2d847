from django.db import models


class Vendor(models.Model):
    name = models.CharField(max_length=80)

    class Meta:
        ordering = ("name",)

    def __str__(self):
        return self.name


class Product(models.Model):
    name = models.CharField(max_length=80)
    vendor = models.ForeignKey(Vendor, models.CASCADE)
    price = models.IntegerField()
    released = models.DateField(null=True, blank=True)
    manual = models.FileField(blank=True)

    class Meta:
        ordering = ("name",)

    def __str__(self):
        return self.name
