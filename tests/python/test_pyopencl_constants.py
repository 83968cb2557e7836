"""The drop-in's tables, held against Khronos's headers."""

import re
import subprocess
from pathlib import Path

import pytest

import pyopencl as cl
from pyopencl._constants import Constants

pytestmark = pytest.mark.opencl

PREFIXES = {
    "addressing_mode": "ADDRESS_",
    "command_queue_info": "QUEUE_",
    "command_queue_properties": "QUEUE_",
    "command_type": "COMMAND_",
    "context_info": "CONTEXT_",
    "context_properties": "CONTEXT_",
    "device_affinity_domain": "DEVICE_AFFINITY_DOMAIN_",
    "device_atomic_capabilities": "DEVICE_ATOMIC_",
    "device_device_enqueue_capabilities": "DEVICE_QUEUE_",
    "device_exec_capabilities": "EXEC_",
    "device_fp_config": "FP_",
    "device_info": "DEVICE_",
    "device_partition_property": "DEVICE_PARTITION_",
    "device_svm_capabilities": "DEVICE_SVM_",
    "device_type": "DEVICE_TYPE_",
    "event_info": "EVENT_",
    "filter_mode": "FILTER_",
    "gl_object_type": "GL_OBJECT_",
    "gl_texture_info": "GL_",
    "image_info": "IMAGE_",
    "kernel_arg_access_qualifier": "KERNEL_ARG_ACCESS_",
    "kernel_arg_address_qualifier": "KERNEL_ARG_ADDRESS_",
    "kernel_arg_info": "KERNEL_ARG_",
    "kernel_arg_type_qualifier": "KERNEL_ARG_TYPE_",
    "kernel_info": "KERNEL_",
    "kernel_sub_group_info": "KERNEL_",
    "kernel_work_group_info": "KERNEL_",
    "khronos_vendor_id": "KHRONOS_VENDOR_ID_",
    "map_flags": "MAP_",
    "mem_flags": "MEM_",
    "mem_info": "MEM_",
    "mem_migration_flags": "MIGRATE_MEM_OBJECT_",
    "mem_object_type": "MEM_OBJECT_",
    "pipe_info": "PIPE_",
    "pipe_properties": "PIPE_",
    "platform_info": "PLATFORM_",
    "profiling_info": "PROFILING_COMMAND_",
    "program_binary_type": "PROGRAM_BINARY_TYPE_",
    "program_build_info": "PROGRAM_BUILD_",
    "program_info": "PROGRAM_",
    "queue_properties": "QUEUE_",
    "sampler_info": "SAMPLER_",
    "sampler_properties": "SAMPLER_",
    "svm_mem_flags": "MEM_",
    "version_bits": "VERSION_",
}
SPELLINGS = {
    "DEVICE_DRIVER_VERSION": "DRIVER_VERSION",
    "PROGRAM_BUILD_BINARY_TYPE": "PROGRAM_BINARY_TYPE",
}
# PyOpenCL's own, and vendors' that Khronos's headers lack.
UNOFFICIAL_CLASSES = {"program_kind", "device_topology_type_amd"}
UNOFFICIAL = r"DEVICE_(ATTRIBUTE_ASYNC_ENGINE_COUNT|PCI_\w+_ID)_NV"


def compile_against_headers(source, *options):
    command = [
        "cc",
        "-DCL_TARGET_OPENCL_VERSION=300",
        "-include",
        "CL/opencl.h",
        *options,
        "-xc",
        "-",
    ]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_constant_has_its_official_value():
    checks = []
    for title, group in vars(cl).items():
        if (
            isinstance(group, type)
            and issubclass(group, Constants)
            and title not in UNOFFICIAL_CLASSES
        ):
            for name, value in group._items():
                macro = PREFIXES.get(title, "") + name
                if not re.fullmatch(UNOFFICIAL, macro):
                    official = SPELLINGS.get(macro, re.sub(r"^CONTEXT_(?=\w?GL)", "", macro))
                    checks.append(f'_Static_assert(CL_{official} == {value}, "{title}.{name}");')
    assert len(checks) > 400
    compile_against_headers("\n".join(checks), "-fsyntax-only")


def test_every_function_that_is_called_by_name_exists():
    declared = set(re.findall(r"\b(cl[A-Z]\w+)\(", compile_against_headers("", "-E")))
    sources = "".join(path.read_text() for path in Path(cl.__file__).parent.glob("*.py"))
    called = set(re.findall(r'"(?!clRelease")(cl[A-Z]\w+)"', sources))
    assert len(called) > 40
    assert called - declared == {"clEnqueueCopyBufferP2PAMD"}


def test_names_of_values():
    assert cl.status_code.to_string(-30) == "INVALID_VALUE"
    assert cl.mem_flags.to_string(9) == "READ_WRITE | USE_HOST_PTR"
    assert cl.device_type.to_string(cl.device_type.GPU) == "GPU"
    assert cl.channel_order.to_string(7, "<%d>") == "<7>"
    with pytest.raises(ValueError, match="7"):
        cl.channel_order.to_string(7)
