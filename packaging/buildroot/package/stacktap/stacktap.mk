################################################################################
#
# stacktap
#
################################################################################

# SPDX-License-Identifier: GPL-2.0

STACKTAP_VERSION = 0.2.0
STACKTAP_SITE = $(BR2_EXTERNAL_STACKTAP_PATH)/../..
STACKTAP_SITE_METHOD = local
STACKTAP_LICENSE = GPL-2.0
STACKTAP_LICENSE_FILES = COPYING

ifeq ($(BR2_PACKAGE_STACKTAP_TRACING),y)
define STACKTAP_ENABLE_TRACING
	$(call KCONFIG_ENABLE_OPT,CONFIG_FTRACE)
	$(call KCONFIG_ENABLE_OPT,CONFIG_ENABLE_DEFAULT_TRACERS)
	$(call KCONFIG_ENABLE_OPT,CONFIG_KPROBES)
endef
endif

define STACKTAP_LINUX_CONFIG_FIXUPS
	$(call KCONFIG_ENABLE_OPT,CONFIG_DEBUG_FS)
	$(call KCONFIG_ENABLE_OPT,CONFIG_KALLSYMS)
	$(STACKTAP_ENABLE_TRACING)
endef

define STACKTAP_BUILD_CMDS
	$(TARGET_MAKE_ENV) $(TARGET_CONFIGURE_OPTS) $(MAKE) -C $(@D)/scripts/top
endef

define STACKTAP_INSTALL_TARGET_CMDS
	$(INSTALL) -D -m 0755 $(@D)/scripts/top/stacktap-top $(TARGET_DIR)/usr/bin/stacktap-top
	$(INSTALL) -D -m 0755 $(@D)/scripts/stacktap $(TARGET_DIR)/usr/bin/stacktap
endef

$(eval $(kernel-module))
$(eval $(generic-package))
