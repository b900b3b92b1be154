"""Make roles, users and keys as an admin would, and call as them."""

import itertools

from tests.support.api import Api, ok

_numbers = itertools.count()


def new_name(kind):
    return f"{kind}{next(_numbers)}"


def privilege(level, stream=None):
    return {"privilege": level} | ({"resource": {"stream": stream}} if stream else {})


def origin(api):
    return str(api.http.base_url.copy_with(path="/")).rstrip("/")


def keys_url(api):
    return f"{origin(api)}/api/prism/v1/apikeys"


def new_role(admin, *privileges):
    name = new_name("team")
    ok(admin.http.put(f"/role/{name}", json=privileges))
    return name


def new_user(admin, *roles, name=None):
    name = name or new_name("person")
    password = ok(admin.http.post(f"/user/{name}", json=roles)).text
    user = Api(origin(admin), (name, password))
    user.name, user.password = name, password
    return user


def user_with(admin, level, stream=None):
    return new_user(admin, new_role(admin, privilege(level, stream)))


def reader_of(admin, *streams):
    return new_user(admin, new_role(admin, *(privilege("reader", name) for name in streams)))


def new_key(admin, *roles, name=None):
    body = {"keyName": name or new_name("ci"), "roles": roles}
    return ok(admin.http.post(keys_url(admin), json=body)).json()


def with_headers(url, headers=None):
    api = Api(url, auth=None)
    api.http.headers.update(headers or {})
    return api


def signed_in(url, user):
    browser = with_headers(url)
    ok(browser.http.post("/session", json={"username": user.name, "password": user.password}))
    return browser


def status(api):
    return api.http.get("/session").status_code
