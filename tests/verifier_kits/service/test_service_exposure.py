"""Where an nginx configuration leads, however it is spelt. Nothing here starts a server."""

import gzip

import pytest

from degenbench_kits.service.programs import exposure, proxy_settings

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
]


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
