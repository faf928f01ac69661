"""Small files as instruments save them. Each writer takes an array (position, time, depth, channel, y, x)."""

import struct
import zlib

import cv2
import numpy as np
import tifffile

PIXEL, DEPTH_STEP = 0.5, 2.0
"""In micrometres."""


def nuclei(seed, count=9, zoom=1, side=240):
    """An image of 16 bits, and its label image."""
    random = np.random.default_rng(seed)
    labels = np.zeros((round(side * zoom),) * 2, np.uint16)
    places = random.permutation(list(np.ndindex(side // 60, side // 60)))[:count]
    for number, place in enumerate(places, 1):
        centre, sides = 30 + 60 * place + random.uniform(-6, 6, 2), random.uniform(22, 32, 2)
        cv2.ellipse(labels, (centre * zoom, sides * zoom, random.uniform(0, 180)), number, cv2.FILLED)
    return lit(labels > 0, blur=zoom, seed=seed), labels


def lit(mask, blur=1.0, brightness=2500, seed=0):
    light = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), blur)
    return (brightness * light + np.random.default_rng(seed).normal(400, 50, mask.shape)).astype(np.uint16)


def ome_facts(axes, pixel=PIXEL, names=None, **more):
    channels = {"Channel": {"Name": list(names)}} if names else {}
    return {"axes": axes, "PhysicalSizeX": pixel, "PhysicalSizeY": pixel, **channels, **more}


def write_ome_tiff(path, pixels, names):
    with tifffile.TiffWriter(path, ome=True) as file:
        for position in pixels:
            facts = ome_facts("TZCYX", names=names, PhysicalSizeZ=DEPTH_STEP)
            file.write(position, photometric="minisblack", metadata=facts, compression="zlib")


def write_ome_set(path, pixels, names, companion=False):
    """A file for each position and channel, of which `path` is the first. Gives them all."""
    _, times, depths, channels, height, width = pixels.shape
    files = {at: path.with_name("p{}c{}.ome.tif".format(*at)) for at in np.ndindex(len(pixels), channels)}
    files[0, 0] = path
    images = ""
    for position in range(len(pixels)):
        parts = [f'<Channel ID="Channel:{position}:{at}" Name="{name}"/>' for at, name in enumerate(names)]
        for channel, (page, (time, depth)) in (
            (c, p) for c in range(channels) for p in enumerate(np.ndindex(times, depths))
        ):
            parts.append(
                f'<TiffData FirstC="{channel}" FirstT="{time}" FirstZ="{depth}" IFD="{page}" PlaneCount="1">'
                f"<UUID "
                f'FileName="{files[position, channel].name}">urn:uuid:{position}{channel}</UUID></TiffData>'
            )
        images += (
            f'<Image ID="Image:{position}"><Pixels ID="Pixels:{position}" DimensionOrder="XYCZT" '
            f'Type="uint16" '
            f'SizeX="{width}" SizeY="{height}" SizeC="{channels}" SizeZ="{depths}" SizeT="{times}" '
            f'PhysicalSizeX="{PIXEL}" PhysicalSizeZ="{DEPTH_STEP}">{"".join(parts)}</Pixels></Image>'
        )
    whole = '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{}">{}</OME>'
    if companion:
        path.with_name("set.companion.ome").write_text(whole.format("all", images))
    inner = '<BinaryOnly MetadataFile="set.companion.ome" UUID="urn:uuid:all"/>' if companion else images
    for (position, channel), file in files.items():
        pages = pixels[position, :, :, channel].reshape(-1, height, width)
        text = whole.format(f"{position}{channel}", inner)
        tifffile.imwrite(file, pages, description=text, metadata=None, photometric="minisblack")
    return list(files.values())


def write_czi(path, pixels, names):
    from pylibCZIrw import czi

    with czi.create_czi(str(path)) as file:
        for scene, time, depth, channel in np.ndindex(pixels.shape[:4]):
            plane = {"T": time, "Z": depth, "C": channel}
            file.write(pixels[scene, time, depth, channel], (5000 * scene - 70, 30), plane, scene=scene)
        steps = {"scale_x": PIXEL * 1e-6, "scale_y": PIXEL * 1e-6, "scale_z": DEPTH_STEP * 1e-6}
        file.write_metadata(channel_names=dict(enumerate(names)), **steps)


def write_zarr(path, pixels, names, version=3):
    """A plate with a field for each position, in the well B03."""
    import zarr

    def group(inner, **facts):
        return zarr.open_group(
            path / inner, mode="a", zarr_format=version, attributes={"ome": facts} if version == 3 else facts
        )

    group("", plate={"wells": [{"path": "B/3"}]})
    group("B")
    group("B/3", well={"images": [{"path": str(field)} for field in range(len(pixels))]})
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    datasets = [
        {
            "path": str(step),
            "coordinateTransformations": [
                {"type": "scale", "scale": [1, 1, DEPTH_STEP * 1000, *[PIXEL * 1000 * step] * 2]}
            ],
        }
        for step in (1, 2)
    ]
    for field, position in enumerate(pixels):
        omero = {"channels": [{"label": name} for name in names]}
        image = group(f"B/3/{field}", multiscales=[{"axes": axes, "datasets": datasets}], omero=omero)
        for step in (1, 2):
            level = position.swapaxes(1, 2)[..., ::step, ::step]
            image.create_array(str(step), shape=level.shape, dtype=level.dtype, chunks=(1, 1, 1, 32, 32))[
                :
            ] = level


def write_lif(path, pixels, names):
    """An image for each position. Its description is XML, and its pixels follow in a block."""
    _, times, depths, channels, height, width = pixels.shape
    plane = 2 * height * width
    described = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" NameOfMeasuredQuantity="" '
        f'Min="0" Max="1" '
        f'Unit="" LUTName="Gray" IsLUTInverted="0" BytesInc="{at * plane}" BitInc="0"><ChannelProperty>'
        f"<Key>DyeName</Key><Value>Leica/{name}</Value></ChannelProperty></ChannelDescription>"
        for at, name in enumerate(names)
    )
    axes = [(width, PIXEL * 1e-6, 2), (height, PIXEL * 1e-6, 2 * width)]
    axes += [(depths, DEPTH_STEP * 1e-6, channels * plane), (times, 60, depths * channels * plane)]
    dimensions = "".join(
        f'<DimensionDescription DimID="{number}" NumberOfElements="{size}" Origin="0" '
        f'Length="{step * (size - 1)}" '
        f'Unit="m" BytesInc="{stride}" BitInc="0"/>'
        for number, (size, step, stride) in enumerate(axes, 1)
    )
    images = "".join(
        f'<Element Name="Series{at}"><Data><Image><ImageDescription><Channels>{described}</Channels>'
        f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
        f'<Memory Size="{position.nbytes}" MemoryBlockID="Block{at}"/><Children/></Element>'
        for at, position in enumerate(pixels)
    )
    project = f'<Element Name="p"><Children>{images}</Children></Element>'
    xml = f'<LMSDataContainerHeader Version="2">{project}</LMSDataContainerHeader>'
    content = struct.pack("<IIBI", 0x70, 5 + 2 * len(xml), 0x2A, len(xml)) + xml.encode("utf-16-le")
    for at, position in enumerate(pixels):
        key = f"Block{at}"
        content += struct.pack("<IIBQBI", 0x70, 14 + 2 * len(key), 0x2A, position.nbytes, 0x2A, len(key))
        content += key.encode("utf-16-le") + position.tobytes()
    path.write_bytes(content)


def write_nd2(path, pixels, names, compressed=False):
    """Chunks of metadata, one for each frame, and then their map."""
    positions, times, depths, channels, height, width = pixels.shape
    stack = {"eType": 4, "uLoopPars": {"uiCount": depths, "dZStep": DEPTH_STEP}}
    points = {f"i{at}": {"dPosName": f"B{at + 2}"} for at in range(positions)}
    stage = {"eType": 2, "uLoopPars": {"Points": points}, "ppNextLevelEx": {"i0": stack}}
    clock = {"uiCount": times, "dStart": 0.0, "dPeriod": 60_000.0, "dDuration": 0.0}
    sizes = {"uiWidth": width, "uiHeight": height, "uiComp": channels, "uiWidthBytes": 2 * width * channels}
    frames = np.moveaxis(pixels, 3, -1).swapaxes(0, 1).reshape(-1, height, width, channels)
    kind = {
        "uiBpcInMemory": 16,
        "uiBpcSignificant": 16,
        "uiSequenceCount": len(frames),
        "eCompression": 0 if compressed else 2,
    }
    planes = {
        f"a{at}": {"sDescription": name, "uiModalityMask": 1, "pFluorescentProbe": {"m_sName": name}}
        for at, name in enumerate(names)
    }
    picture = {
        "bCalibrated": 1,
        "dCalibration": PIXEL,
        "sPicturePlanes": {"uiCount": channels, "sPlaneNew": planes},
    }
    chunks = {
        "ImageAttributesLV!": _variant("SLxImageAttributes", sizes | kind),
        "ImageMetadataLV!": _variant(
            "SLxExperiment", {"eType": 1, "uLoopPars": clock, "ppNextLevelEx": {"i0": stage}}
        ),
        "ImageMetadataSeqLV|0!": _variant("SLxPictureMetadata", picture),
    }
    for at, frame in enumerate(frames):
        chunks[f"ImageDataSeq|{at}!"] = bytes(8) + (
            zlib.compress(frame.tobytes()) if compressed else frame.tobytes()
        )
    content, entries = _chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0")), b""
    for name, data in chunks.items():
        entries += name.encode() + struct.pack("<QQ", len(content), len(data))
        content += _chunk(name.encode().ljust(4072, b"\0"), data)
    entries += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(content))
    path.write_bytes(content + _chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", entries))


def _chunk(name, data):
    return struct.pack("<IIQ", 0x0ABECEDA, len(name), len(data)) + name + data


def _variant(name, value):
    """Nikon's tree of named values."""
    kind = {int: 2, float: 6, str: 8, dict: 11}[type(value)]
    head = struct.pack("BB", kind, len(name) + 1) + f"{name}\0".encode("utf-16-le")
    if isinstance(value, dict):
        inner = b"".join(_variant(*item) for item in value.items())
        return (
            head + struct.pack("<IQ", len(value), len(head) + 12 + len(inner)) + inner + bytes(8 * len(value))
        )
    if isinstance(value, str):
        return head + f"{value}\0".encode("utf-16-le")
    return head + struct.pack("<i" if isinstance(value, int) else "<d", value)
