//! Payloads as images and as n-grams, VGG-19's weights, and ISCX 2012's files.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::costly::iscx;
use crate::network::wire::{at, session};
use crate::network::{capture, kinds, port_scan};
use crate::sandbox::{Sandbox, assert_reasons_add_up, lines, number, word};

fn requests(rows: std::ops::Range<usize>) -> String {
    lines(rows, "payload,label", |row| match row % 3 {
        0 => format!("{}' OR 1=1--,attack", word(row)),
        _ => format!("name={},normal", word(row)),
    })
}

#[test]
fn an_image_is_the_payload_repeated() {
    let sandbox = Sandbox::new();
    sandbox.write("few.csv", "verb,path,label\nGET,/é,normal\n").write("flows.xml", iscx(0..1));
    let table = sandbox.run("features few.csv --schema payload --payload verb,path").out;
    let [heading, row] = [0, 1].map(|line| table.lines().nth(line).unwrap().split(',').collect::<Vec<_>>());
    assert_eq!(
        (heading.len(), heading[0], heading[7499], heading[7500]),
        (7501, "byte_1", "byte_7500", "label")
    );
    let bytes = "GET /é".bytes().cycle().take(7500).map(|byte| byte.to_string());
    assert_eq!(row, bytes.chain(["normal".into()]).collect::<Vec<_>>());
    assert!(
        sandbox
            .run("features flows.xml --schema payload")
            .out
            .ends_with(&format!("{}Attack\n", "255,".repeat(7500)))
    );
    sandbox.refuses("features few.csv --schema payload", &["--payload", "verb"]);
}

#[test]
fn payload_models_score_text_and_written_images_alike() {
    let sandbox = Sandbox::new();
    sandbox.write("train.csv", requests(0..300)).write("test.csv", requests(300..330));
    sandbox.run("features test.csv --schema payload -o images.csv");
    for learner in ["logistic", "vgg19 --set width=4 --set epochs=6"] {
        sandbox.run(&format!("train train.csv -o m --schema payload --learner {learner}"));
        assert_eq!(number(&sandbox.run("eval m test.csv --json").json()["accuracy"]), 1.0, "{learner}");
        let [text, images] =
            ["test.csv", "images.csv"].map(|file| sandbox.run(&format!("scan {file} --model m")));
        assert_eq!(text.column("score"), images.column("score"), "{learner}");
        let finding = &text.rows()[0];
        assert_reasons_add_up(finding);
        let cited = if learner == "logistic" { "it holds `" } else { "the image of its 18 bytes" };
        assert!(finding["reasons"][0]["text"].as_str().unwrap().starts_with(cited), "{finding}");
    }
}

#[test]
fn a_payload_model_judges_the_flows_of_a_capture_beside_their_behaviour() {
    let sandbox = Sandbox::new();
    let (attack, harmless) = (format!("{}' OR 1=1--", word(900)), format!("name={}", word(901)));
    let flow = |start: f64, client: &str, request: &str, reply: &str| {
        session(start, [at(client), at("192.0.2.80:8080")], request.as_bytes(), reply.as_bytes())
    };
    let flows = [
        flow(20.0, "192.0.2.8:40000", &attack, &harmless),
        flow(21.0, "192.0.2.9:40000", &harmless, &attack),
    ];
    sandbox
        .write("day.pcap", capture(&[flows.concat(), port_scan(0.0, 1)]))
        .write("train.csv", requests(0..300));
    sandbox.write("same.csv", format!("payload\n{attack}\n")).write("allow", "payload port 8080");
    sandbox.run("train train.csv -o requests --schema payload --learner logistic");
    let outcome = sandbox.run("scan day.pcap --model requests");
    assert_eq!(
        (kinds(&outcome).as_str(), outcome.column("src")),
        ("scan payload", vec![json!("192.0.2.1"), json!("192.0.2.8")])
    );
    let (alert, row) = (&outcome.rows()[1], sandbox.run("scan same.csv --model requests").json());
    assert_eq!((&alert["score"], &alert["model"]), (&row["score"], &row["model"]));
    assert_eq!(
        alert["reasons"][0]["text"],
        "192.0.2.8 called port 8080/tcp on 192.0.2.80, and 18 bytes of the request were judged"
    );
    assert_reasons_add_up(alert);
    assert_eq!(kinds(&sandbox.run("scan day.pcap --model requests --allow allow")), "scan");
    assert_eq!(kinds(&sandbox.run("scan day.pcap --model requests --all")).matches("payload").count(), 2);

    sandbox.write("replies.csv", requests(0..300).replacen("payload", "response", 1));
    sandbox.run("train replies.csv -o replies --payload response --learner logistic");
    assert_eq!(sandbox.run("scan day.pcap --model replies").column("src"), ["192.0.2.1", "192.0.2.9"]);
    sandbox.refuses("scan - --follow --input-format pcap --model replies", &["not live traffic"]);
}

#[test]
fn iscx_reads_the_same_as_xml_and_as_csv() {
    let sandbox = Sandbox::new();
    sandbox.write("day.xml", iscx(0..200)).write("cut.xml", &iscx(0..200)[..3000]);
    let trained = sandbox.run("train day.xml -o m --keep startMinute,sourceNumber");
    assert!(
        ["`source`", "`startHour`", "`destinationPayloadAsBase64`"]
            .iter()
            .all(|name| trained.err.contains(&format!("dropped the column {name}")))
    );
    sandbox.write(
        "one.xml",
        "<dataroot xmlns:od=\"urn:x\">\n<Day><sensorInterfaceId>1</sensorInterfaceId><appName>HTTP&#87;eb</appName>\
         <sourcePayloadAsUTF>a & b &lt;&#x0;</sourcePayloadAsUTF><totalSourceBytes>2500</totalSourceBytes><direction/>\
         <source>192.0.2.1</source><startDateTime>2010-06-14T21:07:00</startDateTime></Day></dataroot>",
    );
    sandbox.write(
        "one.csv",
        "generated,appName,totalSourceBytes,source,destination,startDateTime,stopDateTime,Label\n\
         3/11/2014 18:21,HTTPWeb,2500,192.0.2.1,198.51.100.7,6/14/2010 9:07 PM,6/14/2010 9:08 PM,Attack\n",
    );
    let [xml, csv] =
        ["one.xml", "one.csv"].map(|file| sandbox.run(&format!("scan {file} --model m --explain")).json());
    assert_eq!((&xml["reasons"], &xml["verdict"]), (&csv["reasons"], &json!("malicious")));
    sandbox.refuses("train cut.xml -o m", &["cut.xml", "line 11"]);
}

/// VGG-19 at a width of 2, whose weights `bench/references.py` gives PyTorch too.
fn safetensors() -> Vec<u8> {
    let places = [0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34];
    let (mut header, mut data, mut inputs) = (serde_json::Map::new(), Vec::new(), 3);
    for (place, outputs) in places.into_iter().zip([2, 2, 4, 4, 8, 8, 8, 8, 16, 16, 16, 16, 16, 16, 16, 16]) {
        for (part, shape) in [("weight", vec![outputs, inputs, 3, 3]), ("bias", vec![outputs])] {
            let (start, reach) = (data.len(), (6.0 / (9 * inputs) as f64).sqrt());
            for at in start / 4..start / 4 + shape.iter().product::<usize>() {
                data.extend(
                    ((((at * at % 10_007) as f64 / 10_007.0 - 0.47) * 2.0 * reach) as f32).to_le_bytes(),
                );
            }
            header.insert(
                format!("features.{place}.{part}"),
                json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]}),
            );
        }
        inputs = outputs;
    }
    let header = Value::from(header).to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat()
}

/// With a frozen base and no hidden layer, a score is linear in the base's outputs. So the scores of
/// more payloads than there are outputs must lie in the span of what PyTorch makes of them.
#[test]
fn loaded_weights_give_pytorchs_features() {
    let sandbox = Sandbox::new();
    let reference: Value = serde_json::from_str(include_str!("../references/vgg19.json")).unwrap();
    let payloads = reference["payloads"].as_array().unwrap();
    let table = lines(0..payloads.len(), "payload,label", |row| {
        format!("{},{}", payloads[row].as_str().unwrap(), row % 2)
    });
    sandbox
        .write("rows.csv", table)
        .write("vgg.safetensors", safetensors())
        .write("cut.safetensors", &safetensors()[..9000]);
    let train =
        "train rows.csv -o m --schema payload --learner vgg19 --holdout 0 --set hidden=none --set epochs=1";
    let leftover = |settings: &str| {
        sandbox.run(&format!("{train} {settings}"));
        let scores: Vec<f64> =
            sandbox.run("scan rows.csv --model m --explain").column("raw_score").iter().map(number).collect();
        let along = |direction: &Value| {
            direction
                .as_array()
                .unwrap()
                .iter()
                .zip(&scores)
                .map(|(part, score)| number(part) * score)
                .sum::<f64>()
        };
        let spread = scores.iter().map(|score| (score - scores[0]).abs()).fold(0.0, f64::max);
        reference["beyond_span"].as_array().unwrap().iter().map(|own| along(own).abs()).fold(0.0, f64::max)
            / spread
    };
    assert!(leftover("--weights vgg.safetensors") < 1e-4);
    assert!(leftover("--weights vgg.safetensors --set base=trained") > 1e-3);
    sandbox.refuses(
        &format!("{train} --weights cut.safetensors"),
        &["cut.safetensors", "not a safetensors file"],
    );
    sandbox.refuses(&format!("{train} --weights vgg.safetensors --set width=8"), &["a width of 2"]);
}

#[test]
fn weights_are_downloaded_once() {
    let (sandbox, hub) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let endpoint = format!("http://{}", hub.local_addr().unwrap());
    let serving = std::thread::spawn(move || {
        let (mut client, _) = hub.accept().unwrap();
        let request: Vec<String> =
            BufReader::new(&client).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", safetensors().len());
        client.write_all(&[head.into_bytes(), safetensors()].concat()).unwrap();
        request
    });
    sandbox.write("rows.csv", requests(0..30));
    for _ in 0..2 {
        let mut train = sandbox
            .command("train rows.csv -o m --schema payload --learner vgg19 --weights hf:timm/vgg19.tv_in1k");
        let output = train
            .env_clear()
            .env("HF_ENDPOINT", &endpoint)
            .env("XDG_CACHE_HOME", sandbox.path("cache"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_eq!(serving.join().unwrap()[0], "GET /timm/vgg19.tv_in1k/resolve/main/model.safetensors HTTP/1.1");
    sandbox.refuses("train rows.csv -o m --learner vgg19 --weights hf:../x", &["hf:OWNER/MODEL"]);
}
