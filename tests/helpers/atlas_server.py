"""A stand-in for the Human Protein Atlas on loopback."""

import io
import json
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import numpy as np
from PIL import Image

HOST = "http://v18.proteinatlas.org"


def jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=95)
    return file.getvalue()


def plain_jpeg(path):
    return jpeg(np.full((16, 16, 3), zlib.crc32(path.encode()) % 256, np.uint8))


def gene_xml(name, number, location, reliability="enhanced", patients=3, host=HOST):
    """One antibody: two wells of one cell line; normal breast and breast cancer."""

    def images(*stems):
        urls = (f"<imageUrl>{host}/images/{number}/{stem}.jpg</imageUrl>" for stem in stems)
        return f"<assayImage>{''.join(f'<image>{url}</image>' for url in urls)}</assayImage>"

    def sections(assay, tissue):
        people = "".join(
            f"<patient><patientId>{assay[0]}{i}</patientId>"
            f"<sample>{images(f'{assay}_{i}')}</sample></patient>"
            for i in range(patients)
        )
        return (
            f'<tissueExpression assayType="{assay}"><data><tissue>{tissue}</tissue>{people}</data>'
            "</tissueExpression>"
        )

    verified = f'<verification type="reliability">{reliability}</verification>'
    wells = images("1_A1_1_blue_red_green", "2_A1_1_blue_red_green")
    return f"""<proteinAtlas><entry version="25"><name>{name}</name>
        <identifier id="ENSG{number:011}"/>
        <tissueExpression assayType="tissue">{verified}</tissueExpression>
        <cellExpression>{verified}</cellExpression>
        <antibody id="HPA{number}">
          {sections("tissue", "Breast")}{sections("cancer", "Breast cancer")}
          <cellExpression><subAssay type="human">
            <data><cellLine>U2OS</cellLine><location>{location}</location>{wells}</data>
          </subAssay></cellExpression>
        </antibody></entry></proteinAtlas>""".encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, urlsplit(self.path).path
        server.asked.append(path)
        server.agent = self.headers["User-Agent"]
        if faults := server.faults.get(path):
            status, headers, body = faults.pop(0)
        elif path == "/api/search_download.php":
            status, headers, body = 200, {}, json.dumps(server.hits).encode()
        elif path.endswith(".jpg"):
            status, headers, body = 200, {}, server.jpeg_at(path)
        else:
            status, headers, body = 200 if path in server.files else 404, {}, server.files.get(path)
        self.send_response(status)
        for name, value in ({"Content-Length": len(body or b"")} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *arguments):
        pass


@contextmanager
def atlas_server():
    """Set `files`, search `hits`, `jpeg_at(path)` and `faults` (answers to give first)."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.files, server.faults, server.hits, server.asked = {}, {}, [], []
        server.jpeg_at = plain_jpeg
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
