"""The images that the exported materials use."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Image

from .options import plain_names
from .rest import Rest


def missing_images(rest: Rest) -> list[Image]:
    return list(dict.fromkeys(node.image for node in _image_nodes(rest) if _is_missing(node.image)))


@contextmanager
def exportable_images(rest: Rest) -> Iterator[None]:
    """Inside, missing images are off their nodes, and packed ones have paths of their own.

    FBX tells images apart by their files' names, and those that came in a GLB or a VRM have none.
    """
    nodes = _image_nodes(rest)
    images = sorted(dict.fromkeys(node.image for node in nodes), key=lambda image: bool(image.packed_file))
    files = [Path(bpy.path.basename(image.filepath)) for image in images]
    stems = plain_names([file.stem or image.name for image, file in zip(images, files, strict=True)])
    with ExitStack() as undo:
        for node in (node for node in nodes if _is_missing(node.image)):
            undo.callback(setattr, node, "image", node.image)
            node.image = None
        for image, file, stem in zip(images, files, stems, strict=True):
            if image.packed_file:
                suffix = file.suffix or (".jpg" if image.packed_file.data.startswith(b"\xff\xd8") else ".png")
                undo.callback(setattr, image, "filepath_raw", image.filepath_raw)
                image.filepath_raw = f"//{stem}{suffix}"
        yield


def _image_nodes(rest: Rest) -> list[Any]:
    materials = (material for piece in rest.pieces if piece.mesh for material in piece.mesh.materials if material)
    trees: list[Any] = list(dict.fromkeys(material.node_tree for material in materials if material.node_tree))
    for tree in trees:  # grows as it is read
        trees += {node.node_tree for node in tree.nodes if node.type == "GROUP"} - {None, *trees}
    nodes = (node for tree in trees for node in tree.nodes if node.type == "TEX_IMAGE" and node.image)
    return [node for node in nodes if any(output.is_linked for output in node.outputs)]


def _is_missing(image: Image) -> bool:
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    return image.source == "FILE" and not image.packed_file and not path.is_file()
