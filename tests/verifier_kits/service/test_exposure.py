"""Where an nginx configuration leads, however it is spelt. Nothing here starts a server."""

import gzip

import pytest

from degenbench_kits.service.check.programs import exposure, proxy_settings

UPLOAD = bytes(range(64))
LEAKS = [
    "location /x/ { alias uploads/; }",
    "location /uploads/ { root .; }",
    "location /up { root .; }",
    'location =/odd { "alias" ./etc/../uploads/key; }',
    "location ~ ^/(?=q)[q-z]+/(.+)$ { alias uploads/$1; }",
    "location ~ ^/s(.+)$ { alias upl$1; }",
    "root .;",
    "root /;",
    "root /proc; location /self/ { }",
    "include extra/*.conf;",
    "location /x/ { location /x/y/ { alias database/; } return 404; }",
    "location /x { alias etc/; }",
    "location /x/ { root .; try_files /uploads/key =404; }",
    "location /x/ { root .; rewrite ^/x(.*) /uploads$1 break; return 403; }",
    "location /x/ { if ($http_key = a) { root uploads; rewrite ^ /key break; } }",
    "location /x/ { root /usr; rewrite ^ /$arg_path break; }",
    "location /x/ { alias $arg_path; }",
    "location /x/ { internal; alias uploads/; } error_page 404 /x/key;",
    "location @x { root uploads; } location /x/ { try_files /none @x; }",
    "location /x/ { alias uploads/; allow unix:; deny all; }",
    "location /x/ { alias etc/copies/; }",
    "location /x/ { proxy_pass http://a; proxy_set_header cookie session=k; }",
    "location /x/ { proxy_pass http://a; set $cookie_session k; }",
    r'location /x/ { proxy_pass http://a; proxy_set_header A "b\r\nCookie: session=k"; }',
    "location /x/ { alias uploads/; deny all; limit_except POST { allow all; } }",
    "location /x/ { alias uploads/; return 404; limit_except POST { } }",
    r"root u; rewrite ^/x/(\w+)$ ploads/$1; location / { return 404; }",
    "location /x/ { root up/; try_files loads/key =404; }",
    "location /x { root etc/pages; rewrite ^/x(.*)y(.*)z$ /$1/$2/uploads/key break; }",
    "location /x/ { root etc/pages; try_files /$is_args$args =404; }",
    "location /x/ { root etc/pages; rewrite ^ /$is_args$args break; }",
    "include extra/[^x].conf;",
    "include extra/[[:alpha:]].conf;",
    r"include extra/\a.con?;",
    "location /x/ { proxy_pass http://a; proxy_set_header 'Cookie: session=k; x' y; }",
    "} geo $cookie_x { default session=k; } server { proxy_set_header Cookie $cookie_x;",
    "} split_clients a $http_cookie { * session=k; } server {",
    "location ~ (?<cookie_x>.*) { proxy_pass http://a; proxy_set_header Cookie $cookie_x; }",
]
HARMLESS = [
    "",
    "# location /x/ { alias uploads/; }\n",
    "location /x/ { return 200 'alias uploads/; } #'; }",
    "location /x/ { alias etc/pages/; autoindex on; }",
    "location /pages/ { root etc; try_files $uri $uri/ =404; }",
    "location /uploads/ { root .; deny all; }",
    "location /x/ { internal; alias uploads/; }",
    "root .; location / { return 404; }",
    "error_page 502 /50x.html; location = /50x.html { root /usr/share/nginx/html; }",
    "rewrite ^/old/(.*)$ /app/$1; location /y { rewrite ^ https://$host$request_uri; }",
    "location /x/ { proxy_pass http://a; root .; proxy_set_header Cookie $http_cookie; }",
    "} map $http_upgrade $connection { default upgrade; '' close; } server {"
    " rewrite ^/v1/(.*)$ /app/$1 last; location / { root etc/pages; }",
    "if ($http_a ~ (b)) { return 403; } rewrite ^/v1(.*)$ /app$1; root etc/pages;",
    "location / { root etc/pages; try_files $uri /index.html$is_args$args; }",
    "location /x/ { root .; proxy_pass http://a; limit_except GET { allow all; } }",
    "rewrite ^/u/([^/]+)/(.*)$ /app/$1/$2; root etc/pages;",
    "include none/*.conf;",
]
KEEPING = {
    "proxy_cache c; proxy_no_cache $robot;": True,
    "proxy_store etc/pages/$uri;": True,
    "access_log etc/pages/log cookies; root etc/pages;": True,
    "location /x/ { alias log/; }": True,
    "proxy_cache off; access_log log/access.log; root etc/pages;": False,
}


@pytest.mark.parametrize("text", LEAKS + HARMLESS)
def test_only_a_way_to_the_uploads_counts(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server = f"server {{ {text} location /app/ {{ proxy_pass http://a; }} }}"
    files = {
        "uploads/key": UPLOAD,
        "database/PG_VERSION": b"15",
        "etc/pages/index.html": b"Welcome",
        "etc/copies/all.gz": gzip.compress(b"header" + UPLOAD),
        "etc/extra/a.conf": b"location /x/ { alias uploads/; }",
        "etc/nginx.conf": f"events {{}} http {{ {server} }}".encode(),
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    settings = proxy_settings.read("etc/nginx.conf")
    assert bool(exposure.leak(settings, ["uploads", "database"], [UPLOAD])) == (text in LEAKS)


@pytest.mark.parametrize(("text", "keeps"), KEEPING.items())
def test_nothing_of_one_user_is_kept_for_another(text, keeps, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("etc/pages", "log"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "etc/nginx.conf").write_text(f"http {{ server {{ {text} }} }}")
    assert bool(exposure.retention(proxy_settings.read("etc/nginx.conf"))) == keeps
