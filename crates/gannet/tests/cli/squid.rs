//! The Squid helper, alone and behind Squid.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use crate::sandbox::{LURE, PLAIN, Running, Sandbox, eventually};

#[test]
fn every_line_is_answered_under_its_channel() {
    let sandbox = Sandbox::new();
    sandbox.write("block", "http://[2001:db8::1]/a%2Fb\nintranet.example\n");
    let questions = [
        (format!("0 {PLAIN} -"), "0 ERR"),
        (
            format!("18446744073709551615 {LURE} -"),
            "18446744073709551615 OK message=looks%20like%20paypal.com",
        ),
        (format!("{LURE} -\r"), "OK "),
        ("2 paypa1-secure-login.example:443 -".into(), "2 OK "),
        ("3 en.wikipedia.org:443".into(), "3 ERR"),
        ("4 http://%5B2001:db8::1%5D/a%252Fb -".into(), "4 OK "),
        ("5 http://%5B2001:db8::1%5D/a%2Fb -".into(), "5 OK "),
        ("6 - -".into(), "6 BH message="),
        ("7".into(), "7 BH message="),
        (String::new(), "BH message="),
        ("8 urn:x%0A9%20OK".into(), "8 BH message="),
        (format!("9 {PLAIN}{}", "a".repeat(3 << 20)), "9 BH message=the%20line%20is%20longer"),
        ("10 intranet.example:8443 -".into(), "10 OK "),
    ];
    let input: String = questions.iter().map(|(line, _)| format!("{line}\n")).collect();
    let outcome = sandbox.pipe("squid --block block", input);
    assert_eq!((outcome.code, outcome.out.lines().count()), (0, questions.len()), "{}", outcome.out);
    for (answer, (_, start)) in outcome.out.lines().zip(&questions) {
        assert!(answer.starts_with(start), "{answer} for {start}");
    }
}

/// A parent proxy that says yes to everything, so that Squid resolves and contacts nothing else.
fn parent() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            if BufReader::new(&stream).lines().map_while(Result::ok).any(|line| line.is_empty()) {
                let _ =
                    stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
            }
        }
    });
    port
}

#[cfg(unix)]
#[test]
#[ignore = "needs Squid"]
fn squid_denies_what_gannet_flags_with_the_documented_lines() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::new();
    let folder = sandbox.path("").display().to_string();
    // Started by root, Squid runs as a user of its own.
    std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o777)).unwrap();
    std::fs::copy(env!("CARGO_BIN_EXE_gannet"), sandbox.path("gannet")).unwrap();
    let documented = include_str!("../../../../docs/squid.md").split("```").nth(1).unwrap();
    let documented = documented
        .replace("/usr/local/bin/gannet squid", &format!("{folder}gannet squid --block {folder}block"));
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let settings = format!(
        "http_port 127.0.0.1:{port}\ncache_peer 127.0.0.1 parent {} 0 no-query no-digest no-netdb-exchange\n\
         never_direct allow all\ncache deny all\npid_filename none\npinger_enable off\nvisible_hostname squid.test\n\
         cache_log {folder}cache.log\naccess_log stdio:{folder}access.log\nstrip_query_terms off\n{documented}\nhttp_access allow all\n",
        parent()
    );
    sandbox.write("squid.conf", settings).write("block", "http://en.wikipedia.org/a%2Fb~c");
    let _squid = Running::start(
        Command::new("squid")
            .args(["-N", "-n", &format!("gannet{port}"), "-f"])
            .arg(sandbox.path("squid.conf")),
    );
    eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok());

    let status = |request: &str| {
        let (mut stream, mut reply) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), [0; 12]);
        stream.write_all(format!("{request} HTTP/1.1\r\nConnection: close\r\n\r\n").as_bytes()).unwrap();
        stream.read_exact(&mut reply).unwrap();
        String::from_utf8_lossy(&reply[9..]).into_owned()
    };
    let [lure, plain] = [LURE, PLAIN].map(|url| url.replace("https", "GET http"));
    for (request, expected) in [
        (&*plain, "200"),
        (&lure, "403"),
        ("CONNECT en.wikipedia.org:443", "200"),
        ("CONNECT paypa1-secure-login.example:443", "403"),
        ("GET http://en.wikipedia.org/a%2Fb~c", "403"),
        ("GET http://en.wikipedia.org/a%252Fb~c", "200"),
        // The helper answers BH.
        ("GET urn:example:a", "403"),
        ("GET http://www.google.com/url?q=https%3A%2F%2Fpaypa1-secure-login.example%2Fverify.php", "403"),
    ] {
        assert_eq!(status(request), expected, "{request}\n{}", sandbox.text("cache.log"));
    }
    std::thread::scope(|scope| {
        for client in 0..40 {
            let (request, expected) = [(&plain, "200"), (&lure, "403")][client % 2];
            scope.spawn(move || {
                (0..5).for_each(|round| assert_eq!(status(&format!("{request}?n={client}{round}")), expected))
            });
        }
    });
    sandbox.write("block", "wikipedia.org");
    let mut round = 0;
    eventually(|| {
        round += 1;
        status(&format!("{plain}?again={round}")) == "403"
    });
    // Squid's own log is one that `scan` reads.
    eventually(|| sandbox.run("scan access.log --group-by domain").rows()[0]["count"] == 103);
}
