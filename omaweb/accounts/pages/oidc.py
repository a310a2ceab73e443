from allauth.socialaccount.providers.openid_connect import views
from django.urls import path

urlpatterns = [
    path("accounts/oidc/<provider_id>/login/", views.login, name="openid_connect_login"),
    path("accounts/oidc/<provider_id>/login/callback/", views.callback, name="openid_connect_callback"),
]
