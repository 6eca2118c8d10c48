"""The images that the exported materials use."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Image
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper

from .options import plain_names
from .rest import Rest


def missing_files(rest: Rest) -> list[str]:
    return sorted({bpy.path.basename(node.image.filepath) for node in _image_nodes(rest) if _is_missing(node.image)})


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


@contextmanager
def plain_colours(rest: Rest) -> Iterator[None]:
    """Inside, each material's colour image goes straight into a Principled BSDF, the only place where FBX looks.

    A VRM's materials are unlit, and a GLB's may be tinted on the way.
    """
    with ExitStack() as undo:
        for material in _materials(rest):
            tree = material.node_tree
            shader = PrincipledBSDFWrapper(material).node_principled_bsdf  # type: ignore[call-arg]
            last = shader or tree.get_output_node("ALL")
            if not (last and (image := _colour_image(last.inputs[0]))):
                continue
            if shader is None:
                shader, output = map(tree.nodes.new, ("ShaderNodeBsdfPrincipled", "ShaderNodeOutputMaterial"))
                undo.callback(tree.nodes.remove, shader)
                undo.callback(tree.nodes.remove, output)
                tree.links.new(shader.outputs[0], output.inputs[0])
            for link in shader.inputs[0].links:
                undo.callback(tree.links.new, link.from_socket, link.to_socket)
            tree.links.new(image.outputs[0], shader.inputs[0])
        yield


def _colour_image(socket: Any) -> Any:
    """The nearest image node that feeds a socket with colours, and not with a mask or normals."""
    nodes = [link.from_node for link in socket.links]
    for node in nodes:  # grows as it is read
        if node.type == "TEX_IMAGE" and node.image and not node.image.colorspace_settings.is_data:
            return node
        nodes += [link.from_node for one in node.inputs for link in one.links if link.from_node not in nodes]
    return None


def _materials(rest: Rest) -> list[Any]:
    used = (material for piece in rest.pieces if piece.mesh for material in piece.mesh.materials)
    return [material for material in dict.fromkeys(used) if material and material.node_tree]


def _image_nodes(rest: Rest) -> list[Any]:
    trees = [material.node_tree for material in _materials(rest)]
    for tree in trees:  # grows as it is read
        trees += {node.node_tree for node in tree.nodes if node.type == "GROUP"} - {None, *trees}
    nodes = (node for tree in trees for node in tree.nodes if node.type == "TEX_IMAGE" and node.image)
    return [node for node in nodes if any(output.is_linked for output in node.outputs)]


def _is_missing(image: Image) -> bool:
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    return image.source == "FILE" and not image.packed_file and not path.is_file()
