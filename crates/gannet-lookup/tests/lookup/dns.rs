use std::net::{TcpStream, UdpSocket};
use std::process::{Child, Command};

use super::*;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
#[ignore = "needs dnsmasq"]
fn a_real_server_gives_every_column() {
    let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let options = "--keep-in-foreground --conf-file=/dev/null --pid-file= --no-resolv --no-hosts --bind-interfaces \
        --listen-address=127.0.0.1 --local=/example.com/example.net/asn.example.org/ --local-ttl=300 \
        --host-record=shop.example.com,11.22.33.44,2a00::1 --cname=www.example.com,shop.example.com \
        --host-record=inside.example.com,10.0.0.1 --txt-record=1.0.0.10.asn.example.org,1 \
        --mx-host=example.com,a.example.com --mx-host=example.com,b.example.com \
        --dns-rr=example.com,2,026e73076578616d706c6503636f6d00";
    // These make the TXT reply too long for a datagram, so that it comes over TCP.
    let padding = (0..12).map(|index| format!("--txt-record=example.com,{index}{}", "x".repeat(200)));
    let texts = [
        "--txt-record=example.com,v=spf1 -all",
        "--txt-record=44.33.22.11.asn.example.org,64500 | 11.22.33.0/24 | ZZ",
    ];
    let mut command = Command::new("dnsmasq");
    command.args(options.split(' ')).args(texts).args(padding).arg(format!("--port={}", address.port()));
    let _dnsmasq = Running(command.spawn().expect("dnsmasq is on the path"));
    assert!(
        (0..500)
            .any(|_| (std::thread::sleep(Duration::from_millis(20)), TcpStream::connect(address)).1.is_ok())
    );

    let asn_zone = Some("asn.example.org".into());
    let client =
        Client::new(Settings { resolver: Some(address), asn_zone, fetch_pages: false, ..settings() })
            .unwrap();
    let answers = ask_all(
        &client,
        Group::Dns,
        &["www.example.com", "inside.example.com", "example.net", "example.edu"],
    );
    let expected = [2.0, 1.0, 2.0, 300.0, 1.0, 64500.0, 0.0];
    assert_eq!(answers[0].values, Group::Dns.columns().zip(expected).collect::<Vec<_>>());
    assert_eq!(answers[0].found, "2 addresses, AS64500, 1 name server, 2 mail servers, SPF");
    assert!(answers[1].value("asn_ip").is_nan(), "a private address is told to nobody");
    assert_values(&answers[2], &[("qty_ip_resolved", 0.0), ("dns_record", 1.0)]);
    assert_missing(&answers[3], "refused");
}

#[test]
fn a_failing_or_silent_resolver_gives_missing_values() {
    for (outcome, cause) in [(Some(Err(2)), "failed"), (Some(Err(5)), "refused"), (None, "deadline")] {
        let resolver = Some(Server::dns(move |_| outcome).address);
        let settings = if outcome.is_some() { settings() } else { impatient() };
        assert_missing(&ask(Settings { resolver, ..settings }, Group::Dns, "example.com"), cause);
    }
}

#[test]
fn hosts_and_domains_are_asked_for_once() {
    let resolver = Server::dns(|_| Some(Ok(Ipv4Addr::LOCALHOST)));
    let client = Client::new(Settings { resolver: Some(resolver.address), ..settings() }).unwrap();
    for _ in 0..2 {
        let answers = ask_all(&client, Group::Dns, &["a.example.com/1", "a.example.com/2", "b.example.com"]);
        answers.iter().for_each(|answer| assert_values(answer, &[("qty_ip_resolved", 1.0)]));
    }
    assert_eq!(resolver.requests().len(), 2 * 2 + 3);
}

#[test]
fn the_users_internal_domains_reach_no_server() {
    let resolver = Server::dns(|_| Some(Err(3)));
    let internal = vec!["*.Corp.example.com".into()];
    let client = Client::new(Settings { resolver: Some(resolver.address), internal, ..settings() }).unwrap();
    for group in Group::ALL {
        assert_missing(&ask_all(&client, group, &["wiki.corp.example.com"])[0], "not asked");
    }
    assert!(resolver.requests().is_empty());
    assert!(client.offers(Group::Dns, &subject("mycorp.example.com").unwrap()));
}
