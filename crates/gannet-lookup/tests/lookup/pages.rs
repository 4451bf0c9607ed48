use rustls::pki_types::PrivatePkcs8KeyDer;

use super::*;
use crate::servers::redirect;

const PAGE: &str = r##"<html><head><TITLE>Sign in &amp;
    verify</TITLE><link rel="shortcut icon" href="https://cdn.example.org/a.ico">
    <script src="/a.js">document.write("<iframe src=x>")</script></head>
    <body onload="go()"><!-- <iframe> --><iframe src="frame.html"></iframe><img src="https://cdn.example.org/b.png">
    <form action="https://drop.example.net/post.php" onsubmit="x()"><input type=PASSWORD></form>
    <a href="#">a</a><a href="https://www.example.com/own">b</a><a href="https://www.example.org/">c</a>"##;

fn page(settings: Settings, server: &Server, path: &str) -> Arc<Answer> {
    ask(settings, Group::Page, &format!("http://user:secret@example.com:{}{path}", server.port()))
}

#[test]
fn a_page_is_followed_and_read_without_cookies_or_credentials() {
    let server = Server::http(|target, out| match target {
        "/" => redirect(out, "/next"),
        _ => reply(out, "200 OK\r\nContent-Type: text/html", PAGE),
    });
    let answer = page(settings(), &server, "/#private");
    let expected =
        [1., 0., 200., 0., 1., 2., 1., 1., 1., 9., 3. / 9., 6. / 9., 0., 1., 1., 50., 50., 50., 50., 0., 1.];
    assert_values(&answer, &Group::Page.columns().skip(1).zip(expected).collect::<Vec<_>>());
    assert_eq!(
        answer.found,
        "redirects to example.com, status 200, titled \"Sign in & verify\", 1 password field, 1 form sent elsewhere, 1 iframe"
    );
    let sent = server.requests().concat().to_lowercase();
    assert!(
        ["cookie", "authorization", "referer", "private"].iter().all(|word| !sent.contains(word)),
        "{sent}"
    );
    assert_eq!(server.requests().len(), 2, "nothing in the page is fetched");
}

#[test]
fn nothing_is_fetched_without_the_switch_or_from_an_address_not_admitted() {
    let server = Server::http(|_, out| reply(out, "200 OK", PAGE));
    assert_missing(&page(Settings { fetch_pages: false, ..settings() }, &server, "/"), "not asked");
    let strict = Settings { admit: Vec::new(), ..settings() };
    assert_missing(&page(strict.clone(), &server, "/"), "127.0.0.1 is not a public address");
    assert_missing(&ask(strict, Group::Page, &format!("http://{}/", server.address)), "not asked");
    assert!(server.requests().is_empty());
}

#[test]
fn the_rules_hold_on_every_redirect() {
    let hidden = Server::tcp("127.0.0.2", |server, stream| {
        server.answer(stream, &|_, out| reply(out, "200 OK", PAGE))
    });
    let resolver =
        Some(Server::dns(|name| Some(Ok([127, 0, 0, 1 + u8::from(name != "example.com")].into()))).address);
    for (start, cause) in [
        ("http://127.0.0.2", "not a public address"),
        ("http://2130706434", "not a public address"),
        ("http://[::ffff:127.0.0.2]", "not a public address"),
        ("http://hidden.example.net", "not a public address"),
        ("http://wiki.corp", "internal name"),
        ("http://spared.example.net", "left alone"),
        ("ftp://127.0.0.2", "not an HTTP"),
    ] {
        let target = format!("{start}:{}/", hidden.port());
        let server = Server::http(move |_, out| redirect(out, &target));
        assert_missing(&page(Settings { resolver, ..settings() }, &server, "/"), cause);
    }
    assert!(hidden.requests().is_empty());
}

#[test]
fn a_name_that_changes_its_address_after_the_check_is_refused() {
    let hidden = Server::tcp("127.0.0.2", |server, stream| {
        server.answer(stream, &|_, out| reply(out, "200 OK", PAGE))
    });
    let queries = std::sync::atomic::AtomicU8::new(0);
    let resolver = Server::dns(move |_| {
        Some(Ok(
            [127, 0, 0, 1 + u8::from(queries.fetch_add(1, std::sync::atomic::Ordering::SeqCst) >= 2)].into()
        ))
    });
    assert_missing(
        &page(Settings { resolver: Some(resolver.address), ..settings() }, &hidden, "/"),
        "127.0.0.2 is not",
    );
    assert!(hidden.requests().is_empty());
}

#[test]
fn a_proxy_carries_pages_and_rdap_under_the_same_rules() {
    let proxy = Server::http(|_, out| reply(out, "200 OK", PAGE));
    let server = Server::http(|_, _| ());
    let settings = Settings { proxy: base(&proxy), ..settings() };
    assert_missing(
        &page(Settings { admit: Vec::new(), ..settings.clone() }, &server, "/"),
        "not a public address",
    );
    assert_values(&page(settings.clone(), &server, "/"), &[("password_fields", 1.0)]);
    ask(settings, Group::Registration, "example.com");
    let [first, second] = &proxy.requests()[..] else { panic!("{:?}", proxy.requests()) };
    assert!(first.starts_with("GET http://example.com:") && second.contains("/rdap/domain/example.com"));
    assert!(server.requests().is_empty());
}

#[test]
#[allow(deprecated, reason = "rustls frowns on ring, which is all that this build has")]
fn certificates_are_checked_and_the_page_is_asked_for_once_either_way() {
    let own = rcgen::generate_simple_self_signed(["example.com".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.der().clone()], key.into());
    let config = Arc::new(config.unwrap());
    let server = Server::tcp("127.0.0.1", move |server, stream| {
        let stream = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), stream);
        server.answer(stream, &|_, out| reply(out, "200 OK", PAGE));
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, own.cert.pem()).unwrap();
    for (host, is_trusted, is_valid) in
        [("example.com", true, 1.0), ("example.net", true, 0.0), ("example.com", false, 0.0)]
    {
        let settings = Settings { authorities: is_trusted.then(|| file.path().into()), ..settings() };
        let answer = ask(settings, Group::Page, &format!("https://{host}:{}/", server.port()));
        assert_values(&answer, &[("tls_ssl_certificate", is_valid), ("password_fields", 1.0)]);
    }
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn hostile_servers_meet_the_limits() {
    let server = Server::http(|target, out| match target {
        "/hang" => hang(),
        "/loop" => redirect(out, "/loop"),
        "/gone" => reply(out, "404 Not Found", PAGE),
        "/bomb" => {
            let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            packed.write_all(&b"<iframe></iframe>               ".repeat(1 << 20)).unwrap();
            reply(out, "200 OK\r\nContent-Encoding: gzip", packed.finish().unwrap());
        }
        _ => {
            out.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let gap = Duration::from_millis(if target == "/drip" { 50 } else { 0 });
            send_without_end(out, b"<iframe></iframe>               ", gap);
        }
    });
    assert_missing(&page(settings(), &server, "/loop"), "more than 10");
    assert_eq!(server.requests().len(), 11);
    for path in ["/hang", "/drip"] {
        assert_missing(&page(impatient(), &server, path), "deadline");
    }
    for path in ["/bomb", "/flood"] {
        assert_values(&page(settings(), &server, path), &[("iframes", ((2 << 20) / 32) as f32)]);
    }
    assert_eq!(page(settings(), &server, "/gone").values, [("http_status", 404.0)]);
}
